# For Grafana's provisioning/datasources folder. It needs the plugin yesoreyeram-infinity-datasource.
apiVersion: 1
datasources:
  - name: Lagwise
    type: yesoreyeram-infinity-datasource
    # The dashboard's URLs are paths, which Infinity adds to this.
    url: http://localhost:8000
    jsonData:
      allowedHosts: ["http://localhost:8000"]
    # Where LAGWISE_API_KEYS is set, add `auth_method: bearerToken` to jsonData, and:
    # secureJsonData:
    #   bearerToken: KEY
