"""Record which camera took each case, keep each camera's dust current, and say when it needs attention."""
