# For your Ingress or Gateway.
apiVersion: v1
kind: Service
metadata:
  name: mainstay
spec:
  selector: { app.kubernetes.io/name: mainstay }
  ports:
    - { name: http, port: 80, targetPort: http }
---
# One DNS record for each pod, by which Prometheus finds them. Keep it inside the cluster.
apiVersion: v1
kind: Service
metadata:
  name: mainstay-admin
spec:
  clusterIP: None
  publishNotReadyAddresses: true # a pod that is shutting down still has metrics
  selector: { app.kubernetes.io/name: mainstay }
  ports:
    - { name: admin, port: 9090, targetPort: admin }
