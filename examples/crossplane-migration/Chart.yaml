apiVersion: v2
name: crossplane-migration
description: One claim, the namespaced XR that replaces it, and the Argo CD hook that adopts its resources
version: 0.1.0
