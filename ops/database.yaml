# The store of the Fleet's characters. It is one server with no backups: for a live game, use a managed one.
# It needs the secret of ops/fleet.yaml, and a certificate for the name arena-database, with its authority:
#   kubectl create secret generic arena-database-tls --from-file=tls.crt --from-file=tls.key --from-file=ca.crt
apiVersion: v1
kind: Service
metadata:
  name: arena-database
spec:
  selector:
    app: arena-database
  ports:
    - port: 5432
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: arena-database
spec:
  serviceName: arena-database
  replicas: 1
  selector:
    matchLabels:
      app: arena-database
  template:
    metadata:
      labels:
        app: arena-database
    spec:
      securityContext:
        # The image's own group, which may then read the key.
        fsGroup: 999
        fsGroupChangePolicy: OnRootMismatch
      containers:
        - name: postgres
          image: postgres:17
          # Each shard takes one connection.
          args: [-c, max_connections=500, -c, ssl=on, -c, ssl_cert_file=/tls/tls.crt, -c, ssl_key_file=/tls/tls.key]
          env:
            - name: POSTGRES_USER
              value: arena
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef:
                  name: arena
                  key: database-password
            - name: PGDATA
              value: /var/lib/postgresql/data/arena
          ports:
            - containerPort: 5432
          readinessProbe:
            exec:
              command: [pg_isready, -h, 127.0.0.1, -U, arena]
          volumeMounts:
            - name: data
              mountPath: /var/lib/postgresql/data
            - name: tls
              mountPath: /tls
              readOnly: true
      volumes:
        - name: tls
          secret:
            secretName: arena-database-tls
            defaultMode: 0640
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 10Gi
