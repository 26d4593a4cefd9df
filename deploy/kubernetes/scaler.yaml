# Needs KEDA. Its Redis scaler counts the members of a sorted set as it does those of a list.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: briefrun-worker
spec:
  scaleTargetRef:
    name: briefrun-worker
  # Never 0: only a live worker rescues the steps of a dead one, and those are not counted here.
  minReplicaCount: 1
  maxReplicaCount: 20
  triggers:
    - type: redis
      metadata:
        addressFromEnv: REDIS_ADDRESS
        passwordFromEnv: REDIS_PASSWORD
        # The steps that are ready or in a back-off. Celery's own list says nothing of the backlog.
        listName: briefrun:ready:default
        listLength: "100"
