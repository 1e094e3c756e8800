repo:
  namespace: hwtally
  api: v2.0
