# Brings its own PostgreSQL, whose data lasts only as long as its pod.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
  - postgres.yaml
patches:
  - path: deployment.yaml
