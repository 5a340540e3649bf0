# above
a: &x {k: 1, "l": [2, {m: 'it''s'}]} # beside
b: *x
c:
  <<: *x
  d: !!str é
---
a:
- b: |+
    text

  c: >-
    folded
    text
-
  # between
  d:
- - 1
  - ~
? e
: "two
  lines"
---
{"a": [1,
  2, # inside
], "b": {}}
