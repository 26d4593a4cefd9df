apiVersion: batch/v1
kind: Job
metadata:
  name: briefrun-migrate
spec:
  ttlSecondsAfterFinished: 600
  template:
    spec:
      restartPolicy: OnFailure
      automountServiceAccountToken: false
      containers:
        - name: migrate
          image: briefrun
          args: ["migrate"]
          envFrom:
            - secretRef:
                name: briefrun
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
