# First: kubectl create secret generic guidd --from-literal=store=URL --from-literal=token=TOKEN
apiVersion: apps/v1
kind: Deployment
metadata: {name: guidd}
spec:
  replicas: 3
  selector: {matchLabels: {app: guidd}}
  template:
    metadata: {labels: {app: guidd}}
    spec:
      terminationGracePeriodSeconds: 30
      containers:
        - name: guidd
          image: guidd # built from the Dockerfile, and pushed to your registry
          args: [serve, -listen, ":7410", -log, json]
          env:
            - {name: GUIDD_STORE, valueFrom: {secretKeyRef: {name: guidd, key: store}}}
            - {name: GUIDD_TOKEN, valueFrom: {secretKeyRef: {name: guidd, key: token}}}
          ports: [{name: http, containerPort: 7410}]
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 10} # stalled clients can hold every connection for 5 s
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 2}
          # Serves on while the Service drops this pod. sleep needs Kubernetes 1.30.
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          securityContext: {runAsNonRoot: true, readOnlyRootFilesystem: true, allowPrivilegeEscalation: false}
---
apiVersion: v1
kind: Service
metadata: {name: guidd}
spec:
  selector: {app: guidd}
  ports: [{name: http, port: 7410, targetPort: http}]
