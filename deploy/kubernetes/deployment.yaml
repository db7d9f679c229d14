apiVersion: apps/v1
kind: Deployment
metadata:
  name: mainstay
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app.kubernetes.io/name: mainstay }
  template:
    metadata:
      labels: { app.kubernetes.io/name: mainstay }
    spec:
      # shutdown.delay, twice shutdown.timeout, and 5 s to spare. The delay takes the place of a preStop hook.
      terminationGracePeriodSeconds: 50
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: mainstay }
      containers:
        - name: gateway
          image: mainstay
          ports:
            - { name: http, containerPort: 8080 }
            - { name: admin, containerPort: 9090 }
          envFrom:
            - configMapRef: { name: mainstay-env }
          env:
            - name: ADMIN_TOKEN
              valueFrom: { secretKeyRef: { name: mainstay, key: ADMIN_TOKEN } }
            - name: DATABASE_URL
              valueFrom: { secretKeyRef: { name: mainstay, key: DATABASE_URL } }
            - name: REDIS_URL
              valueFrom: { secretKeyRef: { name: mainstay, key: REDIS_URL } }
            - name: GOMEMLIMIT
              value: 900MiB
          resources: # no CPU limit: throttling would add to every response's time
            requests: { cpu: 500m, memory: 1Gi }
            limits: { memory: 1Gi }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 1
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: project, mountPath: /project, readOnly: true }
      volumes:
        - name: project
          configMap: { name: mainstay-project }
