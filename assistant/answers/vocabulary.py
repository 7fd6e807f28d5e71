"""The English that support questions share. A word that is not listed here must be the same in both questions."""

# They name nothing, so a question means the same with or without them.
FILLER = """
    able actually allowed also anybody anyone anyway asked asking asks currently exactly explain get gets getting got
    hello hey hi instructions just know let like may might must need needed needs normally ok okay possible procedure
    really says somebody someone steps still supposed tell thank thanks trying typically usually want wanted wants way
    ways wondering
"""

# Filler as the one who asks ("a customer wants to"), but not as what is asked about ("delete a customer").
ASKERS = "caller client clients customer customers user users"

# They say little, so one question may have them where the other does not, if the vectors of the two are close.
LIGHT = """
    accept accepted accepts allow allows already appear appears apply applies arrive arrives available come comes done
    error code find give gives handle happen happens help item items make making much offer offered offers option
    perform policy problem process provide question rule rules seeing sees showing shows support supported supports take
    takes taking thing use used using version work working works
"""

# Each line is one meaning: its first entry stands for the rest.
SYNONYMS = """
    howlong, how long, how soon, how quickly, how fast, how much time, how many days, when
    howmany, how many, maximum number of, max number of, number of
    price, how much is, how much are, cost, pricing, fee
    why, how come, what causes, reason, cause
    whatif, what if, what happens if, what happens when, what happens after
    not, unable to, unable, fails to, fail to, failed to, no longer, refuses to
    fix, what do i do about, resolve, solve, troubleshoot, get rid of, deal with, solution, remedy
    signin, sign in, log in, login, log on, logon, sign into, log into, signing in, logging in
    signout, sign out, log out, logout, log off
    signup, sign up, register
    setup, set up, setting up, configure
    enable, turn on, switch on, activate, turning on
    disable, turn off, switch off, deactivate, turning off
    restart, reboot, power cycle
    factoryreset, factory reset, hard reset
    factory settings, factory defaults
    change, update, edit, modify, amend, alter
    switch, move
    delete, remove, erase
    cancel, terminate, cancellation
    buy, purchase, bought
    refund, money back, reimburse, reimbursement
    return, send back, sent back
    ship, deliver, delivery, shipment
    parcel, package
    pay, payment, paid
    warranty, guarantee
    email, email address, e mail
    phone, telephone
    wifi, wi fi, wireless
    app, application
    forgot, forgotten, forget
    broken, faulty, defective
    late, delayed
    blink, flash
    twice, two times, double
    monthly, per month, each month, every month
    annual, yearly, per year, each year, every year
    under, below, less than
    over, above, more than
    without, with no
    abroad, overseas, internationally, international
    maximum, limit
    contact, get in touch with
    2fa, two factor authentication, two-factor authentication, two-step verification
"""

# A question with one of these is about something else than a question without it, however alike they read.
TELLING = """
    basic business enterprise lite max mini plus premium pro standard ultra android ios ipad iphone linux mac windows
"""

# So is a question with another word of the same line.
RIVALS = """
    enable disable off
    signin signout signup
    upgrade downgrade
    import export
    upload download
    add delete
    before after
    over under
    maximum minimum
    daily weekly monthly annual
    minute hour day week month year
    dollar euro pound yen percent
"""

NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
