"""The Allure report: its results, and the real generator that makes a page of them."""
