-- Rolls every gateway's minutes up to one row for each minute and region, in Flink SQL.
-- A total is updated whenever a gateway reports, so one that was cut off still counts when it
-- returns. docs/fleet.md explains the choices.

-- State must outlive the 7 days below. Else a straggler would start its minute again from nothing.
SET 'table.exec.state.ttl' = '8 d';
SET 'table.exec.mini-batch.enabled' = 'true';
SET 'table.exec.mini-batch.allow-latency' = '2 s';
SET 'table.exec.mini-batch.size' = '20000';
SET 'execution.checkpointing.interval' = '1 min';

CREATE TABLE gateway_rows (
  id       STRING,
  gateway  STRING,
  `stream` STRING,
  `start`  TIMESTAMP_LTZ(3),
  `open`   BOOLEAN,
  tags     ROW<region STRING>,
  fields   ROW<temp_count BIGINT, temp_sum DOUBLE, temp_min DOUBLE, temp_max DOUBLE>,
  seen     AS PROCTIME()
) WITH (
  'connector' = 'kafka',
  'topic' = 'tidegate',
  'properties.bootstrap.servers' = 'localhost:9092',
  'properties.group.id' = 'tidegate-rollup',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'json',
  'json.timestamp-format.standard' = 'ISO-8601'
);

CREATE TABLE fleet_minutes (
  `start`    TIMESTAMP_LTZ(3),
  region     STRING,
  gateways   BIGINT,
  temp_count BIGINT,
  temp_mean  DOUBLE,
  temp_min   DOUBLE,
  temp_max   DOUBLE,
  PRIMARY KEY (`start`, region) NOT ENFORCED
) WITH (
  'connector' = 'upsert-kafka',
  'topic' = 'fleet-minutes',
  'properties.bootstrap.servers' = 'localhost:9092',
  'key.format' = 'json',
  'key.json.timestamp-format.standard' = 'ISO-8601',
  'value.format' = 'json',
  'value.json.timestamp-format.standard' = 'ISO-8601'
);

-- Each closed window once. A row that is sent again has the same gateway and id.
CREATE VIEW closed_minutes AS
SELECT * FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY gateway, id ORDER BY seen) AS copy
  FROM gateway_rows
  WHERE `stream` = 'minute'
    AND `open` IS NOT TRUE
    AND fields.temp_count > 0
    AND `start` > CURRENT_TIMESTAMP - INTERVAL '7' DAY
) WHERE copy = 1;

INSERT INTO fleet_minutes
SELECT
  `start`,
  COALESCE(tags.region, ''),
  COUNT(DISTINCT gateway),
  SUM(fields.temp_count),
  SUM(fields.temp_sum) / SUM(fields.temp_count),
  MIN(fields.temp_min),
  MAX(fields.temp_max)
FROM closed_minutes
GROUP BY `start`, COALESCE(tags.region, '');
