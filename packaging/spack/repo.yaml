repo:
  namespace: litl_ng
  api: v2.0
