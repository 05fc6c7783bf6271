apiVersion: v1
kind: Service
metadata:
  name: pgreactive
  labels: { app.kubernetes.io/name: pgreactive }
spec:
  selector: { app.kubernetes.io/name: pgreactive }
  ports:
    - { name: grpc, port: 50051, targetPort: grpc }
    - { name: http, port: 8080, targetPort: http }
