# Needs KEDA 2.16 or later.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: briefrun-worker
spec:
  scaleTargetRef:
    name: briefrun-worker
  # Never 0: only a live worker fires schedules, and rescues the steps of a dead one.
  minReplicaCount: 1
  maxReplicaCount: 20
  triggers:
    - type: metrics-api
      metadata:
        # KEDA asks from its own namespace. Replace `default` with the one that Briefrun is in.
        url: http://briefrun-web.default.svc:8700/metrics
        format: prometheus
        # The steps that are due or running. Those that sleep or wait need no slot.
        valueLocation: briefrun_needed_slots{queue="default"}
        # The same as a worker's --concurrency.
        targetValue: "100"
        authMode: bearer
      authenticationRef:
        name: briefrun-metrics
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: briefrun-metrics
spec:
  secretTargetRef:
    - parameter: token
      name: briefrun-tokens
      key: BRIEFRUN_API_READ_TOKEN
