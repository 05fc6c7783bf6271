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
            - { name: PGREACTIVE_TLS_CERT, value: /tls/tls.crt }
            - { name: PGREACTIVE_TLS_KEY, value: /tls/tls.key }
          volumeMounts:
            - { name: tls, mountPath: /tls, readOnly: true }
      volumes:
        - name: tls
          secret: { secretName: pgreactive-tls }
