# docs/guides/adopt.md gives the order of the stages. Change one line for each sync.
old:
  group: platform.example.org
  # "" leaves the old resources as they were. Observe stops them from writing.
  migrationStage: ""
  # False takes the claim out of the chart. It stays in the cluster until you delete it.
  enabled: true
  # The plurals of the claim's XR, and of the XRs nested in it, with their groups.
  composites:
    - xnetworks.platform.example.org
  # Fields for the claim alone, such as compositionRef.
  spec: {}

new:
  group: platform.m.example.org
  # Paused, Observe, Update, Manage.
  migrationStage: Paused
  # The plurals of the XRs nested in the new one, with their groups.
  composites: []
  # Fields for the XR alone, such as crossplane.compositionRef.
  spec: {}

# What the claim and the XR share. Both lie in the release's namespace.
kind: Network
plural: networks
version: v1alpha1
name: shop
spec:
  region: eu-west-1

job:
  # Build it from the Dockerfile at the top of the repository, and push it to your registry.
  image: regraft:0.1.0
  # The old managed kinds that the composition makes. Access to their namespaced twins follows from these.
  managed:
    - vpcs.ec2.aws.upbound.io
    - buckets.s3.aws.upbound.io
  # The old groups of the provider configs to compare.
  providers:
    - aws.upbound.io
  # The Secrets that the new resources read, so that the Job can check that they exist.
  secrets: []
  # The old Composition's name, to find the resources by their labels. "" follows the claim's references.
  composition: ""
  # How long to wait for Ready and Synced at the stage Observe.
  timeout: 10m
  extraArgs: []
