# An overlay cannot lie inside its own base, so the manifests are one folder down.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - base
