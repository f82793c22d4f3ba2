INSERT INTO snowguid_stores (name, format, layout) VALUES ('messages', 1, 'epoch=2017-05-27T08:52:35.25Z tick=1ms bits=time:41,worker:10,sequence:12');

INSERT INTO snowguid_workers (name, worker, mark_ms, floor_ms, token, holder, reach_ms) VALUES
  ('messages', 0, 1767225600123, 0, '', '', 0),
  ('messages', 1, 1767225720456, 1767225500000, 'T5QXK2M7ZC4HB6WJ3RDNVYFAEL', 'web-1:4242', 130000),
  ('messages', 1023, 1767225600789, 1767225600789, '', '', 0);
