"""The targets. Each folder has a `Target` that `hisui.driver.target` names."""
