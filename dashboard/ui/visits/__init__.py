"""What the pages that list visits share: cells, letters and marking a referral as seen."""
