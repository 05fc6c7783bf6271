# Egress stays open, because only you know where the database and the token keys are.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: pgreactive
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: pgreactive }
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {}
        - namespaceSelector:
            matchLabels: { pgreactive-client: "true" }
      ports:
        - port: grpc
        - port: http
    - from:
        - podSelector: {}
        - namespaceSelector:
            matchLabels: { pgreactive-metrics: "true" }
      ports:
        - port: metrics
