apiVersion: apps/v1
kind: Deployment
metadata:
  name: briefrun-web
spec:
  selector:
    matchLabels:
      app: briefrun-web
  template:
    metadata:
      labels:
        app: briefrun-web
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
      containers:
        - name: web
          image: briefrun
          args: ["serve", "--host", "0.0.0.0", "--port", "8700"]
          envFrom:
            - secretRef:
                name: briefrun
            # Apart from the workers' settings, which tools can read.
            - secretRef:
                name: briefrun-tokens
          # Not /healthz: while a store is down, the server should be there to say so.
          readinessProbe:
            httpGet:
              path: /sign-in
              port: 8700
          resources:
            requests:
              cpu: 100m
              memory: 192Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: ["ALL"]
---
apiVersion: v1
kind: Service
metadata:
  name: briefrun-web
spec:
  selector:
    app: briefrun-web
  ports:
    - port: 8700
