apiVersion: apps/v1
kind: Deployment
metadata:
  name: briefrun-worker
spec:
  # No `replicas`: scaler.yaml sets it.
  selector:
    matchLabels:
      app: briefrun-worker
  template:
    metadata:
      labels:
        app: briefrun-worker
    spec:
      # A stopping worker first finishes its steps. One that takes longer is killed and run again.
      terminationGracePeriodSeconds: 600
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
      containers:
        - name: worker
          image: briefrun
          args: ["worker", "--queues", "default", "--concurrency", "100"]
          # Pods share no disk and come and go, so the secret should have a BRIEFRUN_BLOB_URL.
          envFrom:
            - secretRef:
                name: briefrun
          # Not a liveness probe: in a Redis outage, a restart would lose the results it is keeping.
          readinessProbe:
            exec:
              command: ["briefrun", "workers", "--here"]
            periodSeconds: 30
            timeoutSeconds: 20
          resources:
            requests:
              cpu: 250m
              memory: 2Gi # The worker needs 256Mi, and each isolated call at least 40Mi.
            # Near this limit the worker kills its largest isolated call. With no limit, or one above
            # the request, the node can run out first, and then the whole container is killed.
            limits:
              memory: 2Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: ["ALL"]
          volumeMounts:
            - name: scratch
              mountPath: /data
              subPath: data
            - name: scratch
              mountPath: /tmp
              subPath: tmp
      volumes:
        - name: scratch
          emptyDir: {}
