#!/usr/bin/env bash
# Real Terraform, OpenTofu and providers against a real, node-less Kubernetes API on loopback.
#
#   tests/lab/lab.sh install && tests/lab/lab.sh up
#   cargo test --test lab
#   eval "$(tests/lab/lab.sh env tofu-1.11.5)"  # for work by hand: `tf` is that engine
#   tests/lab/lab.sh down
#
# Needs Linux, micromamba and openssl. Every `up` starts an empty cluster. See docs/development/lab.md.
set -euo pipefail

LAB=${LAB_DIR:-$HOME/.cache/regraft-lab}
RUN=$LAB/run
# Without these, deleting a namespace and most of the provider's waits hang.
CONTROLLERS=namespace,garbagecollector,serviceaccount,serviceaccount-token,resourcequota,persistentvolume-binder
CONTROLLERS+=,deployment,replicaset,replicationcontroller,statefulset,daemonset
CLIS=${LAB_CLIS:-terraform=1.13.5 terraform=1.5.7 opentofu=1.11.5}
PROVIDERS=${LAB_PROVIDERS:-kubernetes=2.38.0 kubernetes=3.1.0 helm=2.17.0 helm=3.1.2 null=3.3.0 random=3.9.0}

# keep NAME=VERSION FROM TO [FROM TO]...: install one package and keep only the named files.
keep() {
  local spec=$1 tmp=$LAB/tmp; shift
  [ -e "$LAB/done/$spec" ] && return
  rm -rf "$tmp/env"
  CONDA_PKGS_DIRS=$tmp/pkgs micromamba create -q -y -r "$tmp/root" -p "$tmp/env" \
    -c conda-forge --override-channels --no-deps "$spec" >/dev/null
  while [ $# -gt 0 ]; do
    mkdir -p "$(dirname "$2")"
    # shellcheck disable=SC2086 # FROM may be a glob.
    cp -RLT "$tmp"/env/$1 "$2"
    shift 2
  done
  touch "$LAB/done/$spec"
}

install() {
  local s name version
  mkdir -p "$LAB/done"
  keep etcd=3.4.16 bin/etcd "$LAB/bin/etcd"
  keep kubernetes-client=1.34.3 bin/kubectl "$LAB/bin/kubectl"
  keep kubernetes-helm=4.2.0 bin/helm "$LAB/bin/helm"
  keep kubernetes-server=1.34.3 bin/kube-apiserver "$LAB/bin/kube-apiserver" \
    bin/kube-controller-manager "$LAB/bin/kube-controller-manager"
  if [ ! -e "$LAB/done/kcl-lib=0.13.2" ]; then
    rm -rf "$LAB/kcl"
    micromamba create -q -y -p "$LAB/kcl" -c conda-forge --override-channels python=3.11 pip >/dev/null
    "$LAB/kcl/bin/python" -m pip install -q kcl-lib==0.13.2
    ln -sf ../kcl/bin/python "$LAB/bin/python"
    touch "$LAB/done/kcl-lib=0.13.2"
  fi
  for s in $CLIS; do
    name=${s%=*} version=${s#*=}; name=${name/opentofu/tofu}
    keep "$s" "bin/$name" "$LAB/bin/$name-$version"
    mkdir -p "$LAB/pick/$name-$version"
    ln -sf "../../bin/$name-$version" "$LAB/pick/$name-$version/tf"
  done
  for s in $PROVIDERS; do
    name=${s%=*} version=${s#*=}
    keep "terraform-provider-$s" "plugins/*/hashicorp/$name/$version" "$LAB/providers/hashicorp/$name/$version"
  done
  # No `direct` block: init never leaves this machine.
  printf 'provider_installation {\n  filesystem_mirror {\n    path = "%s"\n  }\n}\n' "$LAB/mirror" >"$LAB/cli.tfrc"
  # A mirror's top folder is each CLI's default provider origin, so ask the CLI for it.
  mkdir -p "$LAB/tmp/ask" "$LAB/mirror"
  echo 'provider "null" {}' >"$LAB/tmp/ask/main.tf"
  for s in "$LAB"/pick/*/tf; do
    name=$(TF_CLI_CONFIG_FILE=$LAB/cli.tfrc CHECKPOINT_DISABLE=1 "$s" -chdir="$LAB/tmp/ask" providers |
      sed -n 's|.*provider\[\([^/]*\)/.*|\1|p')
    cp -RlfT "$LAB/providers" "$LAB/mirror/$name"  # hard links: init does not follow a symlinked folder
  done
  rm -rf "$LAB/tmp"
}

# crds [FOLDER]: Crossplane's CRDs, from a folder that holds them at any depth, or else from their repositories.
crds() {
  local repository commit path digest name new=$LAB/crds.new
  [ -d "$LAB/crds" ] && return
  rm -rf "$new"; mkdir -p "$new"
  while IFS=$'\t' read -r repository commit path digest; do
    name=${path##*/}
    if [ -n "${1:-}" ]; then
      find "$1" -name "$name" -exec sha256sum {} + | sed -n "s/^$digest  //p" | head -n 1 | xargs -r -I {} cp {} "$new/$name"
    else
      curl -fsSL --connect-timeout 20 -o "$new/$name" "https://raw.githubusercontent.com/$repository/$commit/$path"
    fi
    echo "$digest  $new/$name" | sha256sum --check --quiet
  done <"$(dirname "$0")/crossplane/crds.tsv"
  mv "$new" "$LAB/crds"
}

# free_port BASE: a port in BASE..BASE+2999 that no local socket uses.
free_port() {
  local p
  while p=$(($1 + RANDOM % 3000)); grep -qsi ":$(printf %04x "$p") " /proc/net/tcp /proc/net/tcp6; do :; done
  echo "$p"
}

start() {
  local name=$1; shift
  nohup "$LAB/bin/$name" "$@" >"$RUN/$name.log" 2>&1 </dev/null &
  echo "$! $name" >>"$RUN/pids"
}

kctl() { "$LAB/bin/kubectl" --kubeconfig "$RUN/kubeconfig" --cache-dir "$RUN/cache" "$@"; }

up() {
  down
  mkdir -p "$RUN"; chmod 700 "$RUN"
  local etcd peer port token
  etcd=http://127.0.0.1:$(free_port 20000)
  peer=http://127.0.0.1:$(free_port 23000)
  port=$(free_port 26000)
  token=$(openssl rand -hex 16)
  openssl req -x509 -newkey rsa:2048 -nodes -days 30 -subj /CN=lab -addext subjectAltName=IP:127.0.0.1 \
    -keyout "$RUN/key.pem" -out "$RUN/cert.pem" 2>/dev/null
  echo "$token,admin,admin,system:masters" >"$RUN/tokens.csv"
  start etcd --data-dir "$RUN/etcd" --listen-client-urls "$etcd" --advertise-client-urls "$etcd" \
    --listen-peer-urls "$peer" --initial-advertise-peer-urls "$peer" --initial-cluster "default=$peer"
  # ServiceAccount admission is off so a pod need not wait for its namespace's default account.
  start kube-apiserver --etcd-servers "$etcd" --bind-address 127.0.0.1 --secure-port "$port" \
    --advertise-address 127.0.0.1 --endpoint-reconciler-type none --service-cluster-ip-range 10.96.0.0/16 \
    --tls-cert-file "$RUN/cert.pem" --tls-private-key-file "$RUN/key.pem" \
    --token-auth-file "$RUN/tokens.csv" --authorization-mode RBAC \
    --service-account-issuer lab --service-account-key-file "$RUN/cert.pem" \
    --service-account-signing-key-file "$RUN/key.pem" \
    --disable-admission-plugins ServiceAccount,StorageObjectInUseProtection
  { kctl config set-cluster lab --server "https://127.0.0.1:$port" --certificate-authority "$RUN/cert.pem" --embed-certs
    kctl config set-credentials admin --token "$token"
    kctl config set-context lab --cluster lab --user admin
    kctl config use-context lab; } >/dev/null
  for _ in $(seq 120); do
    if kctl get --raw /readyz >/dev/null 2>&1; then
      start kube-controller-manager --kubeconfig "$RUN/kubeconfig" \
        --flex-volume-plugin-dir "$RUN/flex" \
        --secure-port 0 --leader-elect=false --service-account-private-key-file "$RUN/key.pem" \
        --controllers "$CONTROLLERS"
      return
    fi
    sleep 0.5
  done
  tail -n 5 "$RUN"/*.log >&2; down; return 1
}

# Stops in reverse order. A recorded pid is signalled only while it still runs the lab's binary.
down() {
  [ -f "$RUN/pids" ] || return 0
  local pid name
  ours() { [ "/proc/$pid/exe" -ef "$LAB/bin/$name" ]; }
  while read -r pid name; do
    if ours; then kill "$pid"; fi
    for _ in $(seq 50); do ours || break; sleep 0.1; done
    if ours; then kill -9 "$pid"; fi
  done < <(tac "$RUN/pids")
  rm -rf "$RUN"
}

print_env() {
  local pick=$LAB/pick/${1:-terraform-1.13.5}
  [ -d "$pick" ] || { echo "not installed: ${pick##*/}" >&2; return 1; }
  # shellcheck disable=SC2016 # The caller's shell expands $PATH.
  printf 'export PATH=%q:%q:"$PATH"\n' "$pick" "$LAB/bin"
  printf 'export %s=%q\n' KUBECONFIG "$RUN/kubeconfig" KUBE_CONFIG_PATH "$RUN/kubeconfig" \
    KUBECACHEDIR "$RUN/cache" TF_CLI_CONFIG_FILE "$LAB/cli.tfrc" CHECKPOINT_DISABLE 1
}

case ${1:-} in
  install | up | down) "$1" ;;
  crds) crds "${2:-}" ;;
  env) print_env "${2:-}" ;;
  *) echo "usage: $0 install | crds [FOLDER] | up | down | env [terraform-VERSION | tofu-VERSION]" >&2; exit 2 ;;
esac
