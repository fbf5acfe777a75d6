%YAML 1.1
---
# A comment
base: &base {name: 'p1', location: 010, mac: 00:11:22:33:44:55, rate: 1.0e-05, on: true}
list: &list
- <<: [*base]
  name: "p\u00e9"
- !!str 12
- ~
again: *list
text: |
  two
  lines
...
