# A PerconaServerMongoDB named orders, with sharding off.
# The operator owns the configuration, so Reknit reports its faults and leaves it alone.
apiVersion: reknit.dev/v1alpha1
kind: StatefulCluster
metadata: { name: orders }
spec:
  mode: heal
  mongodb:
    members:
      selector:
        matchLabels:
          app.kubernetes.io/name: percona-server-mongodb
          app.kubernetes.io/instance: orders
          app.kubernetes.io/replset: rs0
      credentials:
        secret: internal-orders-users
        usernameKey: MONGODB_CLUSTER_ADMIN_USER
        passwordKey: MONGODB_CLUSTER_ADMIN_PASSWORD
      tls: { secret: orders-ssl }
