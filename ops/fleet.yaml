# It needs the image of ops/Dockerfile, ops/database.yaml, and a secret:
#   kubectl create secret generic arena --from-file=keys --from-literal=admin-token=... --from-literal=database-password=...
apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: arena
spec:
  replicas: 2
  # During a rollout, allocated servers of the old version are told to drain.
  allocationOverflow:
    labels:
      tickwright-drain: "true"
  template:
    spec:
      ports:
        - name: play
          containerPort: 7711
          # WebTransport needs the same port on UDP.
          protocol: TCPUDP
      health:
        initialDelaySeconds: 10
        periodSeconds: 5
        failureThreshold: 3
      counters:
        players:
          count: 0
          capacity: 200
      template:
        spec:
          # Longer than door.drain_deadline_seconds.
          terminationGracePeriodSeconds: 660
          containers:
            - name: arena
              image: arena:latest
              # A ticket's aud is the name of the GameServer that was allocated.
              args:
                - --shard=$(SHARD)
                - --keys=/secrets/keys
                - --capacity=200
                - --workers=2
                - --self-signed
                - --admin=0.0.0.0:7710
                - --characters=postgres://arena@arena-database/arena?sslmode=verify-full&sslrootcert=/database/ca.crt
                # A GameServer that dies is not started again, so others must be able to take its characters.
                - --lease-seconds=30
              env:
                - name: SHARD
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.name
                - name: TICKWRIGHT_ADMIN_TOKEN
                  valueFrom:
                    secretKeyRef:
                      name: arena
                      key: admin-token
                - name: PGPASSWORD
                  valueFrom:
                    secretKeyRef:
                      name: arena
                      key: database-password
              resources:
                requests:
                  cpu: "3"
                  memory: 1Gi
              volumeMounts:
                - name: secrets
                  mountPath: /secrets
                  readOnly: true
                - name: database
                  mountPath: /database
                  readOnly: true
          volumes:
            - name: secrets
              secret:
                secretName: arena
            - name: database
              secret:
                secretName: arena-database-tls
                items:
                  - key: ca.crt
                    path: ca.crt
