# Six blank servers with no operator. Reknit makes them three shards, each with a replica.
# First: kubectl create secret generic cache --from-literal=password=...
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: cache
spec:
  replicas: 6
  serviceName: cache
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app: cache }
  template:
    metadata:
      labels: { app: cache }
    spec:
      containers:
        - name: redis
          image: redis:8
          args:
            [
              --cluster-enabled,
              "yes",
              --appendonly,
              "yes",
              --requirepass,
              $(REDIS_PASSWORD),
              --masterauth,
              $(REDIS_PASSWORD),
            ]
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: { name: cache, key: password }
          ports:
            - containerPort: 6379
            - containerPort: 16379
          # The wait leaves time to move a master before its pod ends.
          lifecycle:
            preStop:
              sleep: { seconds: 3 }
          volumeMounts:
            - { name: data, mountPath: /data }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 1Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: cache
spec:
  clusterIP: None
  selector: { app: cache }
  ports:
    - port: 6379
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: cache
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: cache }
---
apiVersion: reknit.dev/v1alpha1
kind: StatefulCluster
metadata:
  name: cache
spec:
  mode: heal
  redisCluster:
    nodes:
      selector:
        matchLabels: { app: cache }
      credentials: { secret: cache }
