apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: pgreactive
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: pgreactive }
  minReplicas: 2
  maxReplicas: 6
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 70 }
  # A new replica fills only as old connections reach --max-connection-age, so scale slowly.
  behavior:
    scaleUp:
      policies:
        - { type: Pods, value: 1, periodSeconds: 300 }
    scaleDown:
      stabilizationWindowSeconds: 900
