# Serves both APIs with the certificate in the Secret pgreactive-tls. A renewed one needs no restart.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
patches:
  - path: deployment.yaml
