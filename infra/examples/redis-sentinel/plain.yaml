# A complete install with no operator. Every pod starts blank, and Reknit forms the cluster. First:
#   kubectl create secret generic cache-auth --from-literal=password="$(openssl rand -hex 24)"
# Clients ask cache-sentinel:26379 for "mymaster", or connect to cache-master:6379.
apiVersion: reknit.dev/v1alpha1
kind: StatefulCluster
metadata:
  name: cache
spec:
  mode: heal
  redisSentinel:
    masterName: mymaster
    redis:
      selector:
        matchLabels: { app: cache, component: redis }
      credentials: { secret: cache-auth }
    sentinel:
      selector:
        matchLabels: { app: cache, component: sentinel }
      credentials: { secret: cache-auth }
    roleLabel: { key: role }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: cache-redis
spec:
  replicas: 3
  serviceName: cache-redis
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app: cache, component: redis }
  template:
    metadata:
      labels: { app: cache, component: redis }
    spec:
      automountServiceAccountToken: false
      securityContext: { runAsUser: 999, runAsGroup: 999, fsGroup: 999 }
      containers:
        - name: redis
          image: redis:8
          # A Redis that starts as a replica of itself cannot wipe the others after a restart.
          command:
            - sh
            - -c
            - |
              cat >/config/redis.conf <<END
              dir /data
              replicaof 127.0.0.1 6379
              requirepass "$PASSWORD"
              masterauth "$PASSWORD"
              END
              exec redis-server /config/redis.conf
          env:
            - name: PASSWORD
              valueFrom:
                secretKeyRef: { name: cache-auth, key: password }
          ports:
            - containerPort: 6379
          readinessProbe:
            tcpSocket: { port: 6379 }
            periodSeconds: 2
          volumeMounts:
            - { name: config, mountPath: /config }
            - { name: data, mountPath: /data }
      volumes:
        - { name: config, emptyDir: {} }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 1Gi }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cache-sentinel
spec:
  replicas: 3
  selector:
    matchLabels: { app: cache, component: sentinel }
  template:
    metadata:
      labels: { app: cache, component: sentinel }
    spec:
      automountServiceAccountToken: false
      securityContext: { runAsUser: 999, runAsGroup: 999, fsGroup: 999 }
      containers:
        - name: sentinel
          image: redis:8
          # Reknit keeps this quorum and these timings when it gives the sentinel its master.
          command:
            - sh
            - -c
            - |
              cat >/config/sentinel.conf <<END
              requirepass "$PASSWORD"
              sentinel monitor mymaster 127.0.0.1 6379 2
              sentinel down-after-milliseconds mymaster 5000
              sentinel failover-timeout mymaster 10000
              END
              exec redis-server /config/sentinel.conf --sentinel
          env:
            - name: PASSWORD
              valueFrom:
                secretKeyRef: { name: cache-auth, key: password }
          ports:
            - containerPort: 26379
          readinessProbe:
            tcpSocket: { port: 26379 }
            periodSeconds: 2
          volumeMounts:
            - { name: config, mountPath: /config }
      volumes:
        - { name: config, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata:
  name: cache-redis
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app: cache, component: redis }
---
apiVersion: v1
kind: Service
metadata:
  name: cache-master
spec:
  selector: { app: cache, component: redis, role: master }
  ports:
    - port: 6379
---
apiVersion: v1
kind: Service
metadata:
  name: cache-sentinel
spec:
  selector: { app: cache, component: sentinel }
  ports:
    - port: 26379
