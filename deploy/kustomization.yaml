# kubectl apply -k deploy. See docs/deploying.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - kubernetes/deployment.yaml
  - kubernetes/services.yaml
  - kubernetes/disruption-budget.yaml

images:
  - name: mainstay
    newName: registry.example/mainstay
    newTag: v1.0.0

# Each name gets a hash of its content, so a change rolls the pods.
configMapGenerator:
  - name: mainstay-project
    files: [project/mainstay.yaml, project/schema.graphqls]
  - name: mainstay-env
    literals:
      - PUBLIC_URL=https://api.shop.example
      - PROXY_RANGE=10.0.0.0/8
      - REVIEWS_URL=http://reviews
