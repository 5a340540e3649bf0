"""Repositories of a chosen size, in which everything needs a patch. Each is a map from path to text."""

Files = dict[str, str]

VERSIONS = """terraform {
  required_version = ">= 1.7"
  required_providers {
    kubernetes = { source = "hashicorp/kubernetes", version = "2.38.0" }
  }
}

provider "kubernetes" {}
"""


def config_map(label: str, name: str, previous: str = '"none"') -> str:
    return f"""resource "kubernetes_config_map" "{label}" {{
  metadata {{
    name      = {name}
    namespace = "shop"
  }}
  data = {{ previous = {previous} }}
}}

"""


def resources(count: int) -> Files:
    """One file, in which each resource refers to the first."""
    first = "kubernetes_config_map.first.metadata[0].name"
    rest = "".join(
        config_map(f"map_{number}", f'"map-{number}"', first)
        for number in range(1, count)
    )
    return {"versions.tf": VERSIONS, "main.tf": config_map("first", '"first"') + rest}


def roots(count: int) -> Files:
    """Each has a resource of its own, and all call one module."""
    files = {
        "modules/app/main.tf": 'variable "name" {}\n\n' + config_map("app", "var.name")
    }
    for number in range(count):
        call = f'module "app" {{\n  source = "../../modules/app"\n  name   = "app-{number}"\n}}\n\n'
        files[f"roots/{number}/main.tf"] = (
            VERSIONS + call + config_map("own", f'"own-{number}"')
        )
    return files


def table(entries: int) -> Files:
    """300 roots with one resource each, and a third party's table, whose first entry renames an argument of it."""
    entry = """
[[move]]
on = "{resource_type}"
path = "size_{number}"
to = "capacity_{number}"
deprecated = "1.0"
safety = "safe"
reason = "It has a new name."
"""
    root = """terraform {
  required_providers {
    widget = { source = "acme/widget", version = "~> 1.0" }
  }
}

provider "widget" {}

resource "widget_pool_0" "main" {
  size_0 = NUMBER
}
"""
    # Each type has ten entries.
    rows = [
        entry.format(resource_type=f"widget_pool_{number // 10}", number=number)
        for number in range(entries)
    ]
    files = {
        f"roots/{number}/main.tf": root.replace("NUMBER", str(number))
        for number in range(300)
    }
    files["widget.toml"] = 'provider = "acme/widget"\n' + "".join(rows)
    return files


def depth(count: int) -> Files:
    """A chain of modules that hand a name down to one resource."""
    files = {
        "main.tf": VERSIONS
        + 'module "next" {\n  source = "./modules/0"\n  name   = "app"\n}\n'
    }
    for number in range(count):
        call = (
            f'module "next" {{\n  source = "../{number + 1}"\n  name   = var.name\n}}\n'
        )
        body = call if number + 1 < count else config_map("app", "var.name")
        files[f"modules/{number}/main.tf"] = 'variable "name" {}\n\n' + body
    return files


def documents(count: int) -> Files:
    """One file of native compositions."""
    composition = """---
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: queue-NUMBER
spec:
  compositeTypeRef:
    apiVersion: platform.example.org/v1alpha1
    kind: XQueue
  resources:
    - name: queue
      base:
        apiVersion: sqs.aws.upbound.io/v1beta1
        kind: Queue
      patches:
        - fromFieldPath: spec.region
          toFieldPath: spec.forProvider.region
"""
    return {
        "compositions.yaml": "".join(
            composition.replace("NUMBER", str(number)) for number in range(count)
        )
    }
