# standalone: Reknit heals from inside this cluster, with no AWS.
# forwarder: it only sends events to SQS, and the Lambda functions heal.
mode: standalone

# This Kubernetes cluster's name. A forwarder needs the one given to `reknit site add`.
site: ""

# The namespaces to look after, which must exist. Empty means all of them.
namespaces: []

image:
  # Required. Build it from the Dockerfile and push it to a registry of yours.
  repository: ""
  # By default, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# For a forwarder. With neither roleArn nor existingSecret, it uses EKS Pod Identity.
aws:
  region: ""
  # Required. What the URLs of the four queues start with.
  queueUrlPrefix: ""
  # IRSA: the role for the service account <release>-forwarder.
  roleArn: ""
  # A Secret with the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
  existingSecret: ""

reconciler:
  # In forwarder mode, this Kubernetes group gets the reconciler's permissions, for an EKS access entry.
  # Empty binds no group.
  group: reknit-reconciler
  # In forwarder mode, make the Secret <release>-reconciler-token, for a site that is not on EKS.
  createToken: false
  # Read and watch nodes, and get persistent volumes. Without it, Reknit sees no drain coming, promoting past
  # a member that has vanished needs approval, and retention cannot tell whether a volume was freed.
  readNodes: true
  # Let the fleet API pause, resume, approve and switch over.
  remoteApproval: true

alerts:
  # Standalone: a Secret whose key alerts.yaml lists the sinks. See docs/alerts.md.
  existingSecret: ""

# Standalone. Everyone must sign in: see signIn, `reknit dashboard` and `reknit token`.
dashboard:
  # Serve the dashboard and the API from every pod, behind the Service <release>.
  enabled: true
  port: 8080
  signIn:
    # A Secret whose key sign-in.yaml names an OpenID provider, and the groups that may sign in. See docs/sign-in.md.
    existingSecret: ""
  ingress:
    enabled: false
    # Required with the Ingress.
    host: ""
    className: ""
    # The host's certificate. Leave it empty only if TLS ends in front of the Ingress: browsers sign in over nothing else.
    tlsSecret: ""
    annotations: {}

crd:
  # Install and upgrade the CRD, unless something else has already installed it.
  install: true

admissionPolicy:
  # Without it, whoever may edit a StatefulCluster can use any Secret of its namespace. Needs Kubernetes 1.30.
  enabled: true

userRoles:
  # The ClusterRoles <release>-viewer, -editor and -approver, and the Role <release>-dashboard, for you to bind to people.
  create: true

# With two, healing outlasts the loss of a node. Standalone, one acts and the others stand by.
replicas: 2

# How often to look at a cluster that sent no event.
resync: 60s

# Standalone: how many connections to the databases are kept between passes. They show a frozen or read-only server
# within 5 s. A cluster takes one for each server.
keepConnections: 600

metrics:
  # Where probes and metrics are served. The dashboard uses this host too. Use "::" on an IPv6 cluster.
  host: 0.0.0.0
  port: 9090
  serviceMonitor:
    # Needs the Prometheus Operator. See docs/observability.md.
    enabled: false
    interval: 30s
    # The labels that your Prometheus selects. The PrometheusRule gets them too.
    labels: {}
  prometheusRule:
    # It comes with the ServiceMonitor, and pages when Reknit itself is down.
    enabled: true
    # Standalone: also alert on each database. Turn this off if Reknit's own sinks page the same people.
    clusterAlerts: true
    # Where your people can read Reknit's docs folder, for each alert's runbook_url.
    docsUrl: ""
  grafanaDashboard:
    # A ConfigMap for Grafana's sidecar. It shows every release, so enable it in one.
    enabled: false
    # Where the sidecar looks. By default, the release's namespace.
    namespace: ""
    labels:
      grafana_dashboard: "1"
    annotations: {}

resources:
  requests:
    cpu: 100m
    memory: 128Mi
  limits:
    memory: 512Mi

extraEnv: []
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
