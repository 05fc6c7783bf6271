apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: pgreactive-postgres
spec:
  serviceName: pgreactive-postgres
  selector:
    matchLabels: { app.kubernetes.io/name: pgreactive-postgres }
  template:
    metadata:
      labels: { app.kubernetes.io/name: pgreactive-postgres }
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: postgres
          image: postgres:18
          args: [-c, max_connections=200]
          env:
            - { name: PGDATA, value: /var/lib/postgresql/trial }
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: { name: pgreactive, key: postgres-password }
          ports:
            - { name: postgres, containerPort: 5432 }
          readinessProbe:
            exec:
              command: [pg_isready, --host=127.0.0.1]
            periodSeconds: 2
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /var/lib/postgresql }
      volumes:
        - { name: data, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata:
  name: pgreactive-postgres
spec:
  selector: { app.kubernetes.io/name: pgreactive-postgres }
  ports:
    - { name: postgres, port: 5432 }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: pgreactive-postgres
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: pgreactive-postgres }
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: pgreactive }
      ports:
        - port: postgres
