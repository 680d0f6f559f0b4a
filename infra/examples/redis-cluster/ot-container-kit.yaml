# For a RedisCluster named "cache", of OT-CONTAINER-KIT/redis-operator.
# Set its spec.storage.nodeConfVolume to true, or each new pod loses its id.
apiVersion: reknit.dev/v1alpha1
kind: StatefulCluster
metadata:
  name: cache
spec:
  mode: heal
  redisCluster:
    nodes:
      selector:
        matchLabels: { redis_setup_type: cluster }
        matchExpressions:
          - { key: app, operator: In, values: [cache-leader, cache-follower] }
      # The name and key in spec.kubernetesConfig.redisSecret.
      credentials: { secret: cache-auth, passwordKey: password }
