apiVersion: v2
name: reknit
description: Heals stateful clusters on Kubernetes, alone or by forwarding events to AWS
type: application
version: 0.2.0
appVersion: 0.2.0
