# A replica set with no operator and no start script. Reknit creates the Service, initiates the set and creates the user root.
# First make the Secret:
#   kubectl create secret generic db --from-literal=password="$(openssl rand -hex 16)" --from-literal=key="$(openssl rand -hex 64)"
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: db }
spec:
  replicas: 3
  serviceName: db
  podManagementPolicy: Parallel
  selector: { matchLabels: { app: db } }
  template:
    metadata: { labels: { app: db } }
    spec:
      securityContext: { runAsUser: 999, runAsGroup: 999, fsGroup: 999 }
      containers:
        - name: mongod
          image: mongo:8.0
          # mongod refuses a key file that its group can read, and fsGroup makes the Secret's files so.
          command:
            - sh
            - -c
            - install -m 600 /secret/key /tmp/key && exec mongod --replSet rs0 --bind_ip_all --keyFile /tmp/key --dbpath /data/db
          ports: [{ name: mongodb, containerPort: 27017 }]
          readinessProbe: { tcpSocket: { port: mongodb } }
          volumeMounts:
            - { name: data, mountPath: /data/db }
            - { name: secret, mountPath: /secret }
      volumes:
        - name: secret
          secret: { secretName: db, items: [{ key: key, path: key }] }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 10Gi } } }
---
apiVersion: reknit.dev/v1alpha1
kind: StatefulCluster
metadata: { name: db }
spec:
  mode: heal
  mongodb:
    setName: rs0
    members:
      selector: { matchLabels: { app: db } }
      credentials: { secret: db }
