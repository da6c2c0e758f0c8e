apiVersion: apps/v1
kind: Deployment
metadata:
  name: lagwise
spec:
  selector:
    matchLabels: {app: lagwise}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {app: lagwise}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8000"}
    spec:
      automountServiceAccountToken: false
      # Otherwise the Service named lagwise would set LAGWISE_PORT to a URL.
      enableServiceLinks: false
      # The pause before stopping, the work deadline, and a margin.
      terminationGracePeriodSeconds: 75
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: lagwise
          image: lagwise:0.2.0 # build it, push it to your registry, and name it here
          ports:
            - {name: http, containerPort: 8000}
          env:
            - name: LAGWISE_API_KEYS
              valueFrom:
                secretKeyRef: {name: lagwise, key: api-keys}
          # The CPU limit sets the number of workers; allow 3Gi of memory for each.
          resources:
            requests: {cpu: "1", memory: 3Gi}
            limits: {cpu: "1", memory: 3Gi}
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          lifecycle:
            preStop: # lets the Service drop the pod before it stops taking connections
              exec: {command: [sleep, "5"]}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
