apiVersion: apps/v1
kind: Deployment
metadata:
  name: pgreactive
spec:
  template:
    spec:
      containers:
        - name: pgreactive
          env:
            - name: PGREACTIVE_DATABASE_URL
              value: postgres://postgres@pgreactive-postgres:5432/postgres
              valueFrom: null
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: { name: pgreactive, key: postgres-password }
