apiVersion: v1
kind: Config
current-context: lab
clusters: [{name: lab, cluster: {server: "https://{{.PlaneIP}}:6443", certificate-authority: /lab/ca.crt}}]
users: [{name: admin, user: {client-certificate: /lab/admin.crt, client-key: /lab/admin.key}}]
contexts: [{name: lab, context: {cluster: lab, user: admin}}]
