UPDATE settings SET name = 'masked_share' WHERE name = 'blind_share';
