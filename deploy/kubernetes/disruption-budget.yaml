apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: mainstay
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: mainstay }
