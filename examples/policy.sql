SELECT *,
  CASE
    -- An adverse record and a new job.
    WHEN Records = 'yes' AND Seniority < 3 THEN 'decline'
    WHEN Income IS NULL OR Amount > 15 * Income THEN 'refer'
    ELSE 'approve'
  END AS action
FROM loans
