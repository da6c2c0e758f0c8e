apiVersion: v1
kind: Service
metadata:
  name: lagwise
spec:
  selector: {app: lagwise}
  ports:
    - {name: http, port: 80, targetPort: http}
