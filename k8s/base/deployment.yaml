apiVersion: apps/v1
kind: Deployment
metadata:
  name: pgreactive
  labels: { app.kubernetes.io/name: pgreactive }
spec:
  # The autoscaler owns the number of replicas.
  selector:
    matchLabels: { app.kubernetes.io/name: pgreactive }
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  template:
    metadata:
      labels: { app.kubernetes.io/name: pgreactive }
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9090"
    spec:
      automountServiceAccountToken: false
      # Service links would add variables named PGREACTIVE_*, as our settings are.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: pgreactive }
      containers:
        - name: pgreactive
          image: pgreactive:dev
          args:
            - serve
            - --listen=:50051
            - --http-listen=:8080
            - --metrics-listen=:9090
            - --health-listen=:50052
            - --max-connection-age=10m
          env:
            - name: PGREACTIVE_DATABASE_URL
              valueFrom:
                secretKeyRef: { name: pgreactive, key: database-url }
            - name: PGREACTIVE_JWT_SECRET
              valueFrom:
                secretKeyRef: { name: pgreactive, key: jwt-secret }
            # Keep it below the memory limit, so that the collector works harder before the kernel steps in.
            - name: GOMEMLIMIT
              value: 1700MiB
          ports:
            - { name: grpc, containerPort: 50051 }
            - { name: http, containerPort: 8080 }
            - { name: metrics, containerPort: 9090 }
            - { name: health, containerPort: 50052 }
          startupProbe:
            grpc: { port: 50052, service: liveness }
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            grpc: { port: 50052, service: liveness }
            timeoutSeconds: 5
          readinessProbe:
            grpc: { port: 50052, service: readiness }
            periodSeconds: 2
            timeoutSeconds: 2
          lifecycle:
            # The Service stops sending clients here before SIGTERM ends their streams.
            preStop:
              sleep: { seconds: 5 }
          resources:
            requests: { cpu: 500m, memory: 512Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
