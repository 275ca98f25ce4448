apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
tlsCertFile: /lab/node.crt
tlsPrivateKeyFile: /lab/node.key
authentication:
  x509: {clientCAFile: /lab/ca.crt}
clusterDNS: [{{.RouterIP}}]
clusterDomain: {{.Domain}}
resolvConf: ""
makeIPTablesUtilChains: false
# Emulation is slow.
runtimeRequestTimeout: 15m
