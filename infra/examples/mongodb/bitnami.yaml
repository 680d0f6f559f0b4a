# Bitnami's mongodb chart with architecture=replicaset, for a release named orders. The selector takes in its arbiter.
apiVersion: reknit.dev/v1alpha1
kind: StatefulCluster
metadata: { name: orders }
spec:
  mode: heal
  mongodb:
    members:
      selector:
        matchLabels:
          app.kubernetes.io/name: mongodb
          app.kubernetes.io/instance: orders
      credentials: { secret: orders-mongodb, passwordKey: mongodb-root-password }
