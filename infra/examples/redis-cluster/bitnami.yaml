# For the Bitnami redis-cluster chart, installed as the release "cache".
apiVersion: reknit.dev/v1alpha1
kind: StatefulCluster
metadata:
  name: cache
spec:
  mode: heal
  redisCluster:
    nodes:
      selector:
        matchLabels: { app.kubernetes.io/name: redis-cluster, app.kubernetes.io/instance: cache }
      credentials: { secret: cache-redis-cluster, passwordKey: redis-password }
