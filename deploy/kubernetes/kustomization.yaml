apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - migrate.yaml
  - scaler.yaml
  - web.yaml
  - worker.yaml
images:
  # Name the image that holds your tools.
  - name: briefrun
    newName: registry.example.com/briefrun
    newTag: "1"
