# A MongoDBCommunity named orders, with a user ops that has the role clusterAdmin.
# The operator owns the configuration, so Reknit reports its faults and leaves it alone.
apiVersion: reknit.dev/v1alpha1
kind: StatefulCluster
metadata: { name: orders }
spec:
  mode: heal
  mongodb:
    members:
      selector: { matchLabels: { app: orders-svc } }
      credentials: { secret: ops-password, username: ops }
