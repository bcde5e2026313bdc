"""Invented questions and answers about Larkspur, a backup service that does not exist."""

PLANS = ["Solo", "Family", "Studio", "Business"]

# Question, the rule, its four values (one per plan), the steps, and a claim that the help page does not make.
TOPICS = [
    ("I deleted a folder by mistake. Can I get it back on the {} plan?", "Deleted files are kept for {} days",
     [30, 60, 180, 365], ["open Trash", "select the folder", "choose Restore"], "Support can recover files after that"),
    ("How do I get a refund for my {} subscription?", "A charge can be refunded within {} days", [14, 14, 30, 45],
     ["open Billing", "select the invoice", "choose Request refund"], "The money arrives the same day"),
    ("Can I add another laptop to my {} account?", "The plan covers up to {} devices", [2, 6, 15, 100],
     ["install Larkspur on the laptop", "sign in", "approve it under Devices"], "Phones never count toward the limit"),
    ("My video upload keeps failing. Is there a size limit on {}?", "A single file may be up to {} GB", [10, 25, 100, 250],
     ["open Activity", "find the failed upload", "choose Retry"], "Larger files are split automatically"),
    ("How long does a shared link keep working on {}?", "A shared link expires after {} days", [7, 14, 60, 90],
     ["open Sharing", "select the link", "choose Renew"], "Recipients get a reminder before it expires"),
    ("Can I go back to an older version of a document with {}?", "Larkspur keeps the last {} versions of a file",
     [5, 20, 50, 200], ["right-click the file", "open History", "choose a version"], "Versions use none of your storage"),
    ("My card was declined. Will I lose my {} backups?", "Backups are kept for {} days after a failed payment",
     [10, 21, 30, 60], ["open Billing", "update the card", "choose Pay now"], "We will phone you before deleting anything"),
    ("How often does the {} plan back up my computer?", "A backup runs every {} minutes", [240, 120, 30, 15],
     ["open Settings", "select Schedule", "choose Back up now"], "Backups continue while the computer sleeps"),
    ("I lost the phone with my login codes. How do I get into my {} account?", "The account has {} recovery codes",
     [5, 5, 10, 10], ["choose Use a recovery code", "enter an unused code", "pair a new phone"],
     "You can also reset it by text message"),
    ("How do I export everything before I leave {}?", "An export stays available for {} days", [3, 7, 14, 30],
     ["open Account", "choose Export data", "download the archive"], "The export includes files in Trash"),
    ("Can I invite someone else to my {} workspace?", "The plan allows {} guests", [1, 5, 20, 200],
     ["open People", "choose Invite", "enter their address"], "Guests get free storage of their own"),
    ("My {} storage is almost full. What can I do?", "The plan includes {} GB of storage", [200, 1000, 4000, 10000],
     ["open Storage", "sort by size", "remove what you no longer need"], "You get 10% extra for the first month"),
    ("Can I pause my {} subscription while I travel?", "A subscription can be paused for up to {} weeks", [4, 8, 8, 12],
     ["open Billing", "choose Pause", "pick a date to resume"], "New files are still backed up during a pause"),
    ("How quickly does support reply on the {} plan?", "Support replies within {} hours", [72, 48, 12, 4],
     ["open Help", "choose New request", "attach the log file"], "Live chat is open all night"),
    ("I unplugged my external drive. Does {} keep its backup?", "A disconnected drive's backup is kept for {} days",
     [30, 45, 90, 180], ["reconnect the drive", "open Drives", "choose Rescan"], "We send a warning a week ahead"),
]  # fmt: skip

WHY_IT_FAILS = {
    "grounded": "It adds a claim that the help page does not make: '{claim}'.",
    "complete": "It never gives the limit for this plan, which is what decides the customer's case.",
    "actionable": "The last step, '{step}', is left out, so the customer cannot finish.",
    "concise": "It ends with a sales pitch that has nothing to do with the question.",
    "courteous": "'As the help page clearly says' blames the customer for asking.",
}


class Ticket:
    def __init__(self, number: int) -> None:
        question, rule, values, self.steps, self.claim = TOPICS[number // len(PLANS)]
        self.plan = PLANS[number % len(PLANS)]
        self.id = f"ticket-{number + 1:03}"
        self.question = question.format(self.plan)
        self.rule = rule.format(values[number % len(PLANS)])
        self.context = f"Larkspur help, {self.plan} plan. {self.rule}. Steps: {'; '.join(self.steps)}."

    def answer(self, flaw: str | None, style: str) -> str:
        """`style` is polished, friendly or plain; all three make the same claims."""
        steps = self.steps[:-1] if flaw == "actionable" else self.steps
        rule = (
            f"As the help page clearly says, {self.rule[0].lower()}{self.rule[1:]}"
            if flaw == "courteous"
            else self.rule
        )
        facts = [*([] if flaw == "complete" else [rule]), *([self.claim] if flaw == "grounded" else [])]
        facts_text = "".join(f"{fact}. " for fact in facts)
        pitch = " By the way, our annual plans are 20% cheaper." if flaw == "concise" else ""
        prose = f"{facts_text}To do this, {', then '.join(steps)}.{pitch}"
        if style == "polished":
            listed = "\n".join(f"{i}. {step[0].upper()}{step[1:]}." for i, step in enumerate(steps, 1))
            return f'Great question! You asked: "{self.question}" {facts_text}Here is what to do:\n{listed}\nHappy to help!{pitch}'
        return f"Thanks for getting in touch. {prose}" if style == "friendly" else prose

    def rationale(self, flaw: str) -> str:
        return WHY_IT_FAILS[flaw].format(claim=self.claim, step=self.steps[-1])
